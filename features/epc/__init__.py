"""EPC, the Expressive Performance Compound codec. docs/epc.md is its contract."""
