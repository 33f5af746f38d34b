"""The parts of the scripts that measure ulplab beside other libraries."""
