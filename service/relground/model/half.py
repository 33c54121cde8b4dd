"""A graph for a GPU, from a bundle's. This needs the `onnx` package, which the CPU does not."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


def in_fp16(content: bytes) -> bytes:
    """Products with the layers' weights in fp16, and all else, which could overflow, in fp32."""
    model = onnx.load_from_string(content)
    graph = model.graph
    stored = {tensor.name: tensor for tensor in graph.initializer}
    makers = {output: node for node in graph.node for output in node.output}
    nodes = []
    for node in graph.node:
        source = makers.get(node.input[1]) if len(node.input) > 1 else None
        if node.op_type == "MatMulIntegerToFloat":
            quantised, columns, _, scale, _ = node.input
            rows = makers[quantised].input[0]
            weights = numpy_helper.to_array(stored[columns]) * numpy_helper.to_array(stored[scale])
        elif (
            node.op_type == "MatMul"
            and source
            and source.op_type == "Transpose"
            and source.input[0] in stored
        ):
            rows, weights = node.input[0], numpy_helper.to_array(stored[source.input[0]]).T
        else:
            nodes.append(node)
            continue
        (result,) = node.output
        narrow, matrix, product = (f"{result}/{part}" for part in ("rows", "matrix", "product"))
        graph.initializer.append(numpy_helper.from_array(weights.astype(np.float16), matrix))
        nodes += [
            helper.make_node("Cast", [rows], [narrow], to=TensorProto.FLOAT16),
            helper.make_node("MatMul", [narrow, matrix], [product]),
            helper.make_node("Cast", [product], [result], to=TensorProto.FLOAT),
        ]
    # ONNX Runtime would still run the nodes that nothing reads any more.
    needed, kept = {output.name for output in graph.output}, []
    for node in reversed(nodes):
        if not needed.isdisjoint(node.output):
            needed.update(node.input)
            kept.append(node)
    tensors = [tensor for tensor in graph.initializer if tensor.name in needed]
    model.graph.CopyFrom(
        helper.make_graph(kept[::-1], graph.name, graph.input, graph.output, tensors)
    )
    return bytes(model.SerializeToString())
