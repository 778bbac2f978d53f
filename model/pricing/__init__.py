"""Values derived from a forecast: fair prices, scenarios, and the residuals of the quotes."""
