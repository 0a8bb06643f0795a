using Unity.MLAgents;
using Unity.MLAgents.Sensors;
using UnityEngine;

/// <summary>
/// Two against two: kick the ball over the other team's line. Players 0 and 1 are team 0, which plays towards +x.
/// The twin is twins/soccer.py. Each Vector2 is (x, z).
/// </summary>
public class SoccerField : MonoBehaviour
{
    public const int PlayersPerField = 4;
    public const float HalfLength = 1f;
    public const float HalfWidth = 0.6f;
    public const float DisplayScale = 3f;

    const int MaxDecisions = 40;
    const float StartDistance = 0.4f;
    const float StartScatter = 0.2f;
    const float Stride = 0.1f;
    const float Reach = 0.2f;
    const float Kick = 0.2f;
    const float RollingShare = 0.85f;
    const float RewardForGoal = 1f;

    public SoccerAgent[] players;
    public Transform ball;

    readonly Vector2[] m_Places = new Vector2[PlayersPerField];
    SimpleMultiAgentGroup[] m_Teams;
    Vector2 m_Ball;
    Vector2 m_Velocity;
    int m_Moves;

    void Start()
    {
        m_Teams = new[] { new SimpleMultiAgentGroup(), new SimpleMultiAgentGroup() };
        foreach (var player in players)
        {
            m_Teams[player.number / 2].RegisterAgent(player);
        }
        // The trainer resets the game when the other team begins to learn.
        Academy.Instance.OnEnvironmentReset += BeginMatch;
        BeginMatch();
    }

    void OnDestroy()
    {
        if (Academy.IsInitialized)
        {
            Academy.Instance.OnEnvironmentReset -= BeginMatch;
        }
    }

    public void Observe(int number, VectorSensor sensor)
    {
        var place = m_Places[number];
        var firstRival = number < 2 ? 2 : 0;
        var seen = new[]
        {
            place, m_Velocity / Kick, m_Ball - place, m_Places[number ^ 1] - place,
            m_Places[firstRival] - place, m_Places[firstRival + 1] - place
        };
        foreach (var vector in seen)
        {
            sensor.AddObservation(Facing(number) * vector);
        }
    }

    // All four decide together, and the ball moves once the last of them has.
    public void Move(int number, Vector2 direction)
    {
        var reached = m_Places[number] + Stride * Facing(number) * direction;
        m_Places[number] = new Vector2(
            Mathf.Clamp(reached.x, -HalfLength, HalfLength), Mathf.Clamp(reached.y, -HalfWidth, HalfWidth));
        if (++m_Moves % PlayersPerField == 0)
        {
            MoveBall();
            Show();
            EndMatchIfOver();
        }
    }

    void BeginMatch()
    {
        for (var number = 0; number < PlayersPerField; number++)
        {
            m_Places[number] = new Vector2(Scatter() - Facing(number) * StartDistance, Scatter());
        }
        m_Ball = new Vector2(0f, Scatter());
        m_Velocity = Vector2.zero;
        m_Moves = 0;
        Show();
    }

    void MoveBall()
    {
        var kicks = Vector2.zero;
        var isTouched = false;
        foreach (var place in m_Places)
        {
            if (Vector2.Distance(m_Ball, place) < Reach)
            {
                isTouched = true;
                kicks += (m_Ball - place).normalized;
            }
        }
        m_Velocity = isTouched ? Kick * kicks : RollingShare * m_Velocity;
        m_Ball += m_Velocity;
        if (Mathf.Abs(m_Ball.y) > HalfWidth)
        {
            m_Velocity.y = -Mathf.Sign(m_Ball.y) * Mathf.Abs(m_Velocity.y);
        }
    }

    void EndMatchIfOver()
    {
        if (Mathf.Abs(m_Ball.x) > HalfLength)
        {
            for (var team = 0; team < 2; team++)
            {
                m_Teams[team].AddGroupReward(RewardForGoal * Facing(2 * team) * Mathf.Sign(m_Ball.x));
                m_Teams[team].EndGroupEpisode();
            }
            BeginMatch();
        }
        else if (m_Moves >= MaxDecisions * PlayersPerField)
        {
            foreach (var team in m_Teams)
            {
                team.GroupEpisodeInterrupted();
            }
            BeginMatch();
        }
    }

    void Show()
    {
        ball.localPosition = Shown(m_Ball);
        foreach (var player in players)
        {
            player.transform.localPosition = Shown(m_Places[player.number]);
        }
    }

    static Vector3 Shown(Vector2 place)
    {
        return new Vector3(DisplayScale * place.x, 0.3f, DisplayScale * place.y);
    }

    static float Facing(int number)
    {
        return number < 2 ? 1f : -1f;
    }

    static float Scatter()
    {
        return Random.Range(-StartScatter, StartScatter);
    }
}
