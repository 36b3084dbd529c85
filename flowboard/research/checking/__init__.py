"""What code checks in a draft: its figures, quotations, calculations, negations, length and outline."""
