"""Figures and the HTML report, shared by the widgets and the command line."""
