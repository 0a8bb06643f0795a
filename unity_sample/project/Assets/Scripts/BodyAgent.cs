using Unity.MLAgents;
using Unity.MLAgents.Actuators;
using Unity.MLAgents.Sensors;
using UnityEngine;

/// <summary>
/// Drives a chain of springy joints to follow a dance. The joints follow a formula and not the physics engine,
/// so that a model trained on the twin (twins/body.py) meets the same world here.
/// </summary>
public class BodyAgent : Agent
{
    public const int ObservationSize = 243;
    public const int MaxDecisions = 200;
    public const int Bones = 13;
    public const int Joints = 39;
    public const float BoneLength = 0.4f;

    const int Axes = 3;
    const float SecondsPerDecision = 0.1f;
    const float Strength = 12f;
    const float Damping = 4f;
    const float Spring = 2f;
    const float Swing = 0.8f;
    const float PhasePerJoint = 0.7f;
    const float SlowestTempo = 0.05f;
    const float FastestTempo = 0.15f;
    const float Strictness = 3f;
    const float BestRewardPerDecision = 1f;

    public Transform[] bones;

    float[] m_Angles = new float[Joints];
    float[] m_Speeds = new float[Joints];
    float[] m_Torques = new float[Joints];
    float m_Phase;
    float m_Tempo;

    public override void OnEpisodeBegin()
    {
        m_Angles = new float[Joints];
        m_Speeds = new float[Joints];
        m_Torques = new float[Joints];
        m_Phase = Random.Range(0f, 2f * Mathf.PI);
        m_Tempo = Random.Range(SlowestTempo, FastestTempo);
        Show();
    }

    public override void CollectObservations(VectorSensor sensor)
    {
        AddForEachJoint(sensor, joint => Mathf.Sin(m_Angles[joint]));
        AddForEachJoint(sensor, joint => Mathf.Cos(m_Angles[joint]));
        sensor.AddObservation(m_Speeds);
        sensor.AddObservation(m_Torques);
        AddForEachJoint(sensor, Pose);
        AddForEachJoint(sensor, joint => Pose(joint) - m_Angles[joint]);
        sensor.AddObservation(MeanOverBones(m_Angles));
        sensor.AddObservation(MeanOverBones(m_Speeds));
        sensor.AddObservation(Mathf.Sin(m_Phase));
        sensor.AddObservation(Mathf.Cos(m_Phase));
        sensor.AddObservation(m_Tempo);
    }

    public override void OnActionReceived(ActionBuffers actions)
    {
        m_Phase += m_Tempo;
        var error = 0f;
        // From the tip, so that each spring pulls towards an angle that has not moved yet.
        for (var joint = Joints - 1; joint >= 0; joint--)
        {
            m_Torques[joint] = Mathf.Clamp(actions.ContinuousActions[joint], -1f, 1f);
            var bend = m_Angles[joint] - (joint >= Axes ? m_Angles[joint - Axes] : 0f);
            var push = Strength * m_Torques[joint] - Damping * m_Speeds[joint] - Spring * bend;
            m_Speeds[joint] += SecondsPerDecision * push;
            m_Angles[joint] += SecondsPerDecision * m_Speeds[joint];
            var miss = Pose(joint) - m_Angles[joint];
            error += miss * miss / Joints;
        }
        AddReward(BestRewardPerDecision / (1f + Strictness * error));
        Show();
    }

    public override void Heuristic(in ActionBuffers actionsOut)
    {
        actionsOut.Clear();
    }

    float Pose(int joint)
    {
        return Swing * Mathf.Sin(m_Phase + PhasePerJoint * joint);
    }

    void Show()
    {
        var end = Vector3.zero;
        for (var bone = 0; bone < Bones; bone++)
        {
            var rotation = Quaternion.Euler(Mathf.Rad2Deg * OfBone(m_Angles, bone));
            var along = rotation * (BoneLength * Vector3.up);
            bones[bone].localRotation = rotation;
            bones[bone].localPosition = end + along / 2f;
            end += along;
        }
    }

    static void AddForEachJoint(VectorSensor sensor, System.Func<int, float> valueOf)
    {
        for (var joint = 0; joint < Joints; joint++)
        {
            sensor.AddObservation(valueOf(joint));
        }
    }

    static Vector3 MeanOverBones(float[] values)
    {
        var sum = Vector3.zero;
        for (var bone = 0; bone < Bones; bone++)
        {
            sum += OfBone(values, bone);
        }
        return sum / Bones;
    }

    static Vector3 OfBone(float[] values, int bone)
    {
        return new Vector3(values[Axes * bone], values[Axes * bone + 1], values[Axes * bone + 2]);
    }
}
