"""The catalogs, a folder of `.po` files for each language, and the choice among them."""
