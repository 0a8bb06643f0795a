using Unity.MLAgents;
using Unity.MLAgents.Actuators;
using Unity.MLAgents.Sensors;
using UnityEngine;

/// <summary>Finds the far end of a maze, where the only reward is. The twin is twins/maze.py.</summary>
public class MazeAgent : Agent
{
    public const int ActionCount = 4;
    public const int MaxDecisions = 70;
    public const int CellsPerSide = 9;
    public const float CellSize = 0.7f;
    public const string Plan =
        "#########" +
        "#S..#...#" +
        "###.#.#.#" +
        "#...#.#.#" +
        "#.###.#.#" +
        "#.#...#.#" +
        "#.#.###.#" +
        "#...#E..#" +
        "#########";

    const float RewardForExit = 1f;

    static readonly int[] k_Moves = { -CellsPerSide, CellsPerSide, -1, 1 };

    public Transform walker;

    int m_Cell;

    public override void OnEpisodeBegin()
    {
        MoveTo(Plan.IndexOf('S'));
    }

    public override void CollectObservations(VectorSensor sensor)
    {
        sensor.AddOneHotObservation(m_Cell, Plan.Length);
    }

    public override void OnActionReceived(ActionBuffers actions)
    {
        MoveTo(m_Cell + k_Moves[actions.DiscreteActions[0]]);
        if (Plan[m_Cell] == 'E')
        {
            AddReward(RewardForExit);
            EndEpisode();
        }
    }

    public override void Heuristic(in ActionBuffers actionsOut)
    {
        actionsOut.Clear();
    }

    public static Vector3 PositionOf(int cell)
    {
        var middle = (CellsPerSide - 1) / 2f;
        return CellSize * new Vector3(cell % CellsPerSide - middle, 0f, middle - cell / CellsPerSide);
    }

    void MoveTo(int cell)
    {
        if (Plan[cell] != '#')
        {
            m_Cell = cell;
            walker.localPosition = PositionOf(cell);
        }
    }
}
