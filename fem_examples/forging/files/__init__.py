"""The case files of upsetting and forging."""
