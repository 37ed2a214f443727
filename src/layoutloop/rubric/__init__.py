"""The annotation criteria of Uni-Layout A.1, as code."""
