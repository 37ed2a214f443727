"""A module per stage of dvc.yaml: it reads artifacts, calls the library and writes artifacts."""
