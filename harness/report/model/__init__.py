"""What a report shows, apart from any format: grids, findings and commands."""
