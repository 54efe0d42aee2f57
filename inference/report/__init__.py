"""The page that shows a batch: offline, with its sound."""
