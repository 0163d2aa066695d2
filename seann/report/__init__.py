"""What a person reads: tables, figures and the page."""

FIGURES = ("gallery", "columns", "scores", "curves", "losses", "cost", "differences", "agreement")
