"""The two GANs that the paper compares itself with (section 4.6). Only `reproduce` uses them."""
