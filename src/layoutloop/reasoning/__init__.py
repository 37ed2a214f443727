"""The four-stage reasoning of Uni-Layout 4.3.2."""
