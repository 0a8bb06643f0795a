using Unity.MLAgents;
using Unity.MLAgents.Actuators;
using Unity.MLAgents.Sensors;
using UnityEngine;

/// <summary>
/// Among a varying number of items, fetches one of the wanted color. The items reach it through a buffer
/// sensor, and the color as a goal signal. The twin is twins/forage.py. Each Vector2 is (x, z).
/// </summary>
public class ForageAgent : Agent
{
    public const int ItemSize = 4;
    public const int ColorCount = 2;
    public const int ActionSize = 2;
    public const int MaxDecisions = 50;
    public const int MaxItems = 8;

    const int MinItems = 2;
    const float NearestItem = 0.4f;
    const float FarthestItem = 1f;
    const float Reach = 0.2f;
    const float Stride = 0.2f;
    const float RewardPerDecision = -0.01f;
    const float RewardForWanted = 1f;
    const float RewardForOther = -0.5f;
    const float DisplayScale = 3f;

    public BufferSensorComponent itemSensor;
    public VectorSensorComponent goalSensor;
    public Renderer walker;
    public Renderer[] items;
    public Material[] colors;

    readonly Vector2[] m_Places = new Vector2[MaxItems];
    readonly int[] m_Colors = new int[MaxItems];
    Vector2 m_Position;
    int m_Count;
    int m_Wanted;

    public override void OnEpisodeBegin()
    {
        m_Position = Vector2.zero;
        m_Count = Random.Range(MinItems, MaxItems + 1);
        for (var item = 0; item < MaxItems; item++)
        {
            var angle = Random.Range(0f, 2f * Mathf.PI);
            m_Places[item] = Random.Range(NearestItem, FarthestItem) * new Vector2(Mathf.Cos(angle), Mathf.Sin(angle));
            m_Colors[item] = Random.Range(0, ColorCount);
            items[item].enabled = item < m_Count;
            Show(items[item], m_Places[item], m_Colors[item]);
        }
        m_Wanted = m_Colors[Random.Range(0, m_Count)];
        Show(walker, m_Position, m_Wanted);
    }

    // The agent has no vector sensor of its own, so the argument is null.
    public override void CollectObservations(VectorSensor sensor)
    {
        for (var item = 0; item < m_Count; item++)
        {
            var offset = m_Places[item] - m_Position;
            itemSensor.AppendObservation(new float[] { offset.x, offset.y, 1 - m_Colors[item], m_Colors[item] });
        }
        goalSensor.GetSensor().AddOneHotObservation(m_Wanted, ColorCount);
    }

    public override void OnActionReceived(ActionBuffers actions)
    {
        var push = actions.ContinuousActions;
        m_Position += Stride * new Vector2(Mathf.Clamp(push[0], -1f, 1f), Mathf.Clamp(push[1], -1f, 1f));
        Show(walker, m_Position, m_Wanted);

        var nearest = 0;
        for (var item = 1; item < m_Count; item++)
        {
            nearest = DistanceTo(item) < DistanceTo(nearest) ? item : nearest;
        }
        AddReward(RewardPerDecision);
        if (DistanceTo(nearest) < Reach)
        {
            AddReward(m_Colors[nearest] == m_Wanted ? RewardForWanted : RewardForOther);
            EndEpisode();
        }
    }

    public override void Heuristic(in ActionBuffers actionsOut)
    {
        actionsOut.Clear();
    }

    float DistanceTo(int item)
    {
        return Vector2.Distance(m_Places[item], m_Position);
    }

    void Show(Renderer shape, Vector2 place, int color)
    {
        shape.transform.localPosition = DisplayScale * new Vector3(place.x, 0f, place.y);
        shape.sharedMaterial = colors[color];
    }
}
