"""From a file, folder, URL or database to tables of cells."""
