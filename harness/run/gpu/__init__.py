"""Finding GPUs, sharing them between cells, and proving that a cell computes on one."""
