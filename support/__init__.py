"""What every folder needs and none owns: errors, compiling, files, progress, provenance."""
