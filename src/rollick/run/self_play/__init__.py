"""Teams that learn against each other, against their own past, and against fixed players."""
