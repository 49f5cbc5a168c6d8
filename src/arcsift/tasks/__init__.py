"""The stages put together. The command line and the workflow call these."""
