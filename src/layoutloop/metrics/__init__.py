"""Layout metrics under named protocols."""
