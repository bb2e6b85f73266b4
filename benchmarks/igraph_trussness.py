"""igraph's trussness, which its Python package lacks: python igraph_trussness.py LIBRARY VERTICES

It reads pairs of 64-bit ids from its input. It writes the seconds of the call as a double, and then a 64-bit
truss for each edge. It is a process of its own and imports no numpy, because the library may need a newer
libstdc++ than numpy loads. On an error, igraph's default handler ends the process.
"""

import ctypes
import struct
import sys
import time

STRUCT_BYTES = 1024  # more than any of igraph's structs takes


def main(file: str, vertices: str) -> None:
    library, pairs = ctypes.CDLL(file), sys.stdin.buffer.read()
    graph, ends, answer = (ctypes.create_string_buffer(STRUCT_BYTES) for _ in range(3))
    library.igraph_vector_int_init_array(ends, pairs, ctypes.c_int64(len(pairs) // 8))
    library.igraph_create(graph, ends, ctypes.c_int64(int(vertices)), ctypes.c_bool(False))
    library.igraph_vector_int_init(answer, ctypes.c_int64(0))
    began = time.perf_counter()
    library.igraph_trussness(graph, answer)
    seconds = time.perf_counter() - began
    truss = ctypes.create_string_buffer(len(pairs) // 2)
    library.igraph_vector_int_copy_to(answer, truss)
    sys.stdout.buffer.write(struct.pack("d", seconds) + truss.raw)


if __name__ == "__main__":
    main(*sys.argv[1:])
