"""The feature network of layout FID."""
