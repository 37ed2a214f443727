"""Shows the figures to people: the HTML pages, the model cards and the tables in Prefect."""
