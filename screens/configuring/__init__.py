"""The tables, tabs, forms and dialogs that the Models, Roles and set-up screens are built from."""
