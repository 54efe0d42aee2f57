"""The lake: tables, license policy, fingerprints, families, splits, audits and lineage."""
