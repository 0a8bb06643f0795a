using Unity.MLAgents;
using Unity.MLAgents.Actuators;
using UnityEngine;

/// <summary>
/// Walks to the green square and not into the red one, seeing only a camera above the grid.
/// The twin is twins/grid.py. A cell is (row from the top, column).
/// </summary>
public class GridAgent : Agent
{
    public const int ActionCount = 5;
    public const int MaxDecisions = 50;
    public const int PixelsPerCell = 16;
    public const int PixelsPerSide = 84;

    const int CellsPerSide = 5;
    const float RewardPerDecision = -0.01f;
    const float RewardForGoal = 1f;
    const float RewardForPit = -1f;

    static readonly Vector2Int[] k_Moves =
    {
        new Vector2Int(0, 0), new Vector2Int(-1, 0), new Vector2Int(1, 0), new Vector2Int(0, -1), new Vector2Int(0, 1)
    };

    public Transform pit;
    public Transform goal;
    public Transform walker;

    Vector2Int m_Pit;
    Vector2Int m_Goal;
    Vector2Int m_Walker;

    public override void OnEpisodeBegin()
    {
        do
        {
            m_Pit = RandomCell();
            m_Goal = RandomCell();
            m_Walker = RandomCell();
        }
        while (m_Pit == m_Goal || m_Pit == m_Walker || m_Goal == m_Walker);
        Show();
    }

    public override void WriteDiscreteActionMask(IDiscreteActionMask actionMask)
    {
        for (var action = 0; action < ActionCount; action++)
        {
            actionMask.SetActionEnabled(0, action, IsInside(m_Walker + k_Moves[action]));
        }
    }

    public override void OnActionReceived(ActionBuffers actions)
    {
        var reached = m_Walker + k_Moves[actions.DiscreteActions[0]];
        m_Walker = IsInside(reached) ? reached : m_Walker;
        Show();

        AddReward(RewardPerDecision);
        if (m_Walker == m_Goal || m_Walker == m_Pit)
        {
            AddReward(m_Walker == m_Goal ? RewardForGoal : RewardForPit);
            EndEpisode();
        }
    }

    public override void Heuristic(in ActionBuffers actionsOut)
    {
        actionsOut.Clear();
    }

    void Show()
    {
        pit.localPosition = PositionOf(m_Pit, 0f);
        goal.localPosition = PositionOf(m_Goal, 0f);
        walker.localPosition = PositionOf(m_Walker, 0.1f);
    }

    static Vector3 PositionOf(Vector2Int cell, float height)
    {
        var middle = (CellsPerSide - 1) / 2f;
        return new Vector3(cell.y - middle, height, middle - cell.x);
    }

    static Vector2Int RandomCell()
    {
        return new Vector2Int(Random.Range(0, CellsPerSide), Random.Range(0, CellsPerSide));
    }

    static bool IsInside(Vector2Int cell)
    {
        return Mathf.Min(cell.x, cell.y) >= 0 && Mathf.Max(cell.x, cell.y) < CellsPerSide;
    }
}
