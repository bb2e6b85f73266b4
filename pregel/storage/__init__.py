"""Where files are kept: in a folder that every node mounts, or in a store that `pyarrow.fs` reaches.

locations  paths in a store, and the retries that reaching it takes
s3_listing the pages of a listing, each checked
cache      a node's bounded copies of stored files
files      reading, writing and deleting, wherever a file lies
sealed     folders that a manifest marks as complete, with a checksum for each file
owners     folders that last as long as their process, and pointers from a local folder to a stored one
"""

from pregel.storage.files import (
    delete,
    disposable,
    fsync,
    is_disposable,
    local_copy,
    remove_tree,
    saving_meanwhile,
    temporary_folder,
    writing,
)
from pregel.storage.locations import Location, StorePath, absolute, is_within, locate
from pregel.storage.sealed import (
    MANIFEST,
    NUMPY_HEADERS,
    Checksums,
    Format,
    ListedFiles,
    Sealed,
    digest,
    drafting,
    map_array,
    publish,
    save_array,
    seal,
    sync,
)
