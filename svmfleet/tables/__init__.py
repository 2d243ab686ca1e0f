"""Users' tables in, numbers out. Import from the modules: this file stays empty so that `options` loads fast.

read.files, read.arrays     a source -> Table
dataset.prepare             Table -> the Dataset to search on, and its Schema
dataset.encode              new rows and a Schema -> features
write                       columns -> CSV or xlsx
"""
