"""The figures and tables of both papers, rebuilt from the workflow's own runs."""
