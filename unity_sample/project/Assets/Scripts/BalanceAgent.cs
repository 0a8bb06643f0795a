using Unity.MLAgents;
using Unity.MLAgents.Actuators;
using Unity.MLAgents.Sensors;
using UnityEngine;

/// <summary>
/// Tilts a tray to keep a ball on it. The ball follows a formula and not a Rigidbody, so that a model
/// trained on the Python twin (twins/balance.py) meets the same world here. Each Vector2 is (x, z).
/// </summary>
public class BalanceAgent : Agent
{
    public const int ObservationSize = 8;
    public const int ActionSize = 2;
    public const int MaxDecisions = 1000;
    public const float TrayHalfWidth = 2.5f;

    const float SecondsPerDecision = 0.1f;
    const float TiltPerDecision = 0.05f;
    const float MaxTilt = 0.45f;
    const float StartTilt = 0.18f;
    const float StartOffset = 1.5f;
    const float RollingShare = 5f / 7f;
    const float RewardPerDecision = 0.1f;
    const float RewardForDropping = -1f;
    const float BallHeight = 0.6f;

    public Transform tray;
    public Transform ball;

    float m_Gravity;
    Vector2 m_Tilt;
    Vector2 m_Position;
    Vector2 m_Velocity;
    Vector2 m_LastPush;

    public override void OnEpisodeBegin()
    {
        m_Gravity = Academy.Instance.EnvironmentParameters.GetWithDefault("gravity", 9.81f);
        m_Tilt = RandomWithin(StartTilt);
        m_Position = RandomWithin(StartOffset);
        m_Velocity = Vector2.zero;
        m_LastPush = Vector2.zero;
        Show();
    }

    public override void CollectObservations(VectorSensor sensor)
    {
        sensor.AddObservation(m_Tilt);
        sensor.AddObservation(m_Position);
        sensor.AddObservation(m_Velocity);
        sensor.AddObservation(m_LastPush);
    }

    // Runs once for each decision, because Take Actions Between Decisions is off.
    public override void OnActionReceived(ActionBuffers actions)
    {
        m_LastPush = Clamp(new Vector2(actions.ContinuousActions[0], actions.ContinuousActions[1]), 1f);
        m_Tilt = Clamp(m_Tilt + TiltPerDecision * m_LastPush, MaxTilt);
        var slope = new Vector2(Mathf.Sin(m_Tilt.x), Mathf.Sin(m_Tilt.y));
        m_Velocity += RollingShare * SecondsPerDecision * m_Gravity * slope;
        m_Position += SecondsPerDecision * m_Velocity;
        Show();

        if (Mathf.Max(Mathf.Abs(m_Position.x), Mathf.Abs(m_Position.y)) > TrayHalfWidth)
        {
            AddReward(RewardForDropping);
            EndEpisode();
        }
        else
        {
            AddReward(RewardPerDecision);
        }
    }

    // With no trainer and no model, the trays stay still and the balls roll off.
    public override void Heuristic(in ActionBuffers actionsOut)
    {
        var push = actionsOut.ContinuousActions;
        push[0] = 0f;
        push[1] = 0f;
    }

    void Show()
    {
        tray.localRotation = Quaternion.Euler(m_Tilt.y * Mathf.Rad2Deg, 0f, -m_Tilt.x * Mathf.Rad2Deg);
        ball.localPosition = tray.localRotation * new Vector3(m_Position.x, BallHeight, m_Position.y);
    }

    static Vector2 RandomWithin(float limit)
    {
        return new Vector2(Random.Range(-limit, limit), Random.Range(-limit, limit));
    }

    static Vector2 Clamp(Vector2 value, float limit)
    {
        return new Vector2(Mathf.Clamp(value.x, -limit, limit), Mathf.Clamp(value.y, -limit, limit));
    }
}
