"""Run by the Python that has mlagents_envs 1.1.0: pickled requests in, its reading of them out."""

import pickle
import sys

import numpy as np
from mlagents_envs.communicator_objects.unity_message_pb2 import UnityMessageProto
from mlagents_envs.rpc_utils import behavior_spec_from_proto, steps_from_proto


def plain(steps):
    fields = {
        name: np.array(getattr(steps, name)).tolist()
        for name in ("agent_id", "reward", "group_id", "group_reward")
    }
    masks = getattr(steps, "action_mask", None)
    fields["forbidden"] = np.concatenate(masks, axis=1).tolist() if masks else None
    fields["interrupted"] = np.array(getattr(steps, "interrupted", [])).tolist()
    fields["obs"] = [values.tolist() for values in steps.obs]
    return fields


specs, decoded = {}, []
for request in pickle.load(sys.stdin.buffer):
    output = UnityMessageProto.FromString(request).unity_output
    records = {name: entry.value for name, entry in output.rl_output.agentInfos.items() if entry.value}
    for parameters in output.rl_initialization_output.brain_parameters:
        specs[parameters.brain_name] = behavior_spec_from_proto(parameters, records[parameters.brain_name][0])
    # A protobuf map has no order, so take that of the bytes.
    for name in sorted(records, key=lambda name, request=request: request.index(name.encode())):
        decoded.append((name, *map(plain, steps_from_proto(records[name], specs[name]))))
pickle.dump(decoded, sys.stdout.buffer)
