"""A melody for lyrics that have none. docs/melody.md describes the method."""
