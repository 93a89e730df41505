"""The built-in calculators and memories. They import only what a third party may: `graphrec.api`."""
