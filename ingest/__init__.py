"""Sources into the catalog."""
