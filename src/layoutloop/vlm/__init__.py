"""What the generator and the evaluator share: a vision-language model that reads and writes layouts."""
