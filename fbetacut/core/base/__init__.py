"""What every part of the mathematics uses: array types, findings, hashes and threads."""
