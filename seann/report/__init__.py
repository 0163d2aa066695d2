"""What a person reads: tables, figures and the page."""

FIGURES = ("gallery", "scores", "curves", "losses", "cost", "differences", "agreement")
