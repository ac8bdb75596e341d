"""A Dataset to intervals, comparisons, tables and text. Nothing here sees a patient's row."""
