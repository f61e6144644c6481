"""Files that hold tables: delimited text, Excel workbooks and ARFF."""
