using Unity.MLAgents;
using Unity.MLAgents.Actuators;
using Unity.MLAgents.Sensors;
using UnityEngine;

/// <summary>
/// Reads a sign at the start of a corridor, and must turn its way at the end, where the sign is out of sight.
/// The twin is twins/corridor.py.
/// </summary>
public class CorridorAgent : Agent
{
    public const int ObservationSize = 4;
    public const int ActionCount = 4;
    public const int MaxDecisions = 100;
    public const int LastCell = 10;
    public const float CellLength = 0.6f;

    const int CellsWithSign = 2;
    const float RewardPerDecision = -0.005f;
    const float RewardForRightTurn = 1f;
    const float RewardForWrongTurn = -0.1f;
    const int Forward = 1;
    const int Left = 2;
    const int Right = 3;

    public Transform sign;
    public Transform walker;

    int m_Cell;
    int m_Sign;

    public override void OnEpisodeBegin()
    {
        m_Cell = 0;
        m_Sign = Random.Range(Left, Right + 1);
        Show();
    }

    public override void CollectObservations(VectorSensor sensor)
    {
        sensor.AddObservation(m_Cell < CellsWithSign && m_Sign == Left);
        sensor.AddObservation(m_Cell < CellsWithSign && m_Sign == Right);
        sensor.AddObservation((float)m_Cell / LastCell);
        sensor.AddObservation(m_Cell == LastCell);
    }

    public override void OnActionReceived(ActionBuffers actions)
    {
        var action = actions.DiscreteActions[0];
        AddReward(RewardPerDecision);
        if (m_Cell == LastCell && action >= Left)
        {
            AddReward(action == m_Sign ? RewardForRightTurn : RewardForWrongTurn);
            EndEpisode();
        }
        else if (m_Cell < LastCell && action == Forward)
        {
            m_Cell++;
            Show();
        }
    }

    public override void Heuristic(in ActionBuffers actionsOut)
    {
        actionsOut.Clear();
    }

    void Show()
    {
        var start = -CellLength * LastCell / 2f;
        sign.localPosition = new Vector3(m_Sign == Left ? -1f : 1f, 0.5f, start);
        walker.localPosition = new Vector3(0f, 0.4f, start + CellLength * m_Cell);
    }
}
