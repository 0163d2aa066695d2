"""What every layer needs: errors, hints, seeds, batches, scaling and compiling."""
