"""What every kind of learning uses: minibatches, the optimizer, and the threads."""
