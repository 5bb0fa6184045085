"""The pretrained network that sharpens a search."""
