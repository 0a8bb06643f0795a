using Unity.MLAgents;
using Unity.MLAgents.Actuators;
using Unity.MLAgents.Sensors;
using UnityEngine;

/// <summary>One player. Its field holds the whole state of the match.</summary>
public class SoccerAgent : Agent
{
    public const int ObservationSize = 12;

    public SoccerField field;
    public int number;

    public override void CollectObservations(VectorSensor sensor)
    {
        field.Observe(number, sensor);
    }

    public override void OnActionReceived(ActionBuffers actions)
    {
        field.Move(number, new Vector2(Direction(actions.DiscreteActions[0]), Direction(actions.DiscreteActions[1])));
    }

    public override void Heuristic(in ActionBuffers actionsOut)
    {
        actionsOut.Clear();
    }

    // In each branch, 0 stays, 1 goes forward or left, and 2 the other way.
    static float Direction(int action)
    {
        return (action + 1) % 3 - 1;
    }
}
