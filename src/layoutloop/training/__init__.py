"""What all trainers share: batches, the optimiser and the device."""
