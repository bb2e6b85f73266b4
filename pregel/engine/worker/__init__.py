"""A worker owns a run of partitions. It is a Ray actor, or on the inline engine a plain object."""
