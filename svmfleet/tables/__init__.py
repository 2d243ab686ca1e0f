"""Users' tables in, numbers out. Import from the modules: this file stays empty so that `options` loads fast.

files.read_table, arrays.from_arrays    a source -> Table
prepare.prepare                         Table -> the Dataset to search on, and its Schema
encode.encode                           new rows and a Schema -> features
write.write_table                       columns -> CSV or xlsx
"""
