"""What every layer needs: errors, atomic writes, hardware, progress and the checking of typed input."""
