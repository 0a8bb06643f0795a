using System.Linq;
using Unity.MLAgents.Actuators;
using Unity.MLAgents.Sensors;
using UnityEditor;
using UnityEngine;

/// <summary>Builds the sample scenes from code, so that the project holds no scene files to go stale.</summary>
public static class SampleScenes
{
    [MenuItem("Samples/Create Balance Scene")]
    public static void CreateBalance()
    {
        SceneBuilder.Create<BalanceAgent>(
            "Balance", BalanceAgent.ObservationSize, ActionSpec.MakeContinuous(BalanceAgent.ActionSize),
            BalanceAgent.MaxDecisions, agent =>
            {
                var width = 2f * BalanceAgent.TrayHalfWidth;
                agent.tray = AddShape(agent, "Tray", PrimitiveType.Cube, new Vector3(width, 0.2f, width));
                agent.ball = AddShape(agent, "Ball", PrimitiveType.Sphere, Vector3.one);
            });
    }

    [MenuItem("Samples/Create Grid Scene")]
    public static void CreateGrid()
    {
        SceneBuilder.Create<GridAgent>(
            "Grid", 0, ActionSpec.MakeDiscrete(GridAgent.ActionCount), GridAgent.MaxDecisions, agent =>
            {
                agent.pit = AddSquare(agent, "Pit", Color.red);
                agent.goal = AddSquare(agent, "Goal", Color.green);
                agent.walker = AddSquare(agent, "Walker", Color.blue);

                var camera = new GameObject("Camera").AddComponent<Camera>();
                camera.transform.SetParent(agent.transform, false);
                camera.transform.localPosition = 2f * Vector3.up;
                camera.transform.localRotation = Quaternion.Euler(90f, 0f, 0f);
                camera.orthographic = true;
                camera.orthographicSize = 0.5f * GridAgent.PixelsPerSide / GridAgent.PixelsPerCell;
                camera.clearFlags = CameraClearFlags.SolidColor;
                camera.backgroundColor = Color.black;
                camera.allowMSAA = false;
                camera.enabled = false; // The sensor renders it when a decision is due.

                var sensor = agent.gameObject.AddComponent<CameraSensorComponent>();
                sensor.Camera = camera;
                sensor.Width = sensor.Height = GridAgent.PixelsPerSide;
            });
    }

    [MenuItem("Samples/Create Corridor Scene")]
    public static void CreateCorridor()
    {
        SceneBuilder.Create<CorridorAgent>(
            "Corridor", CorridorAgent.ObservationSize, ActionSpec.MakeDiscrete(CorridorAgent.ActionCount),
            CorridorAgent.MaxDecisions, agent =>
            {
                var length = CorridorAgent.CellLength * (CorridorAgent.LastCell + 1);
                AddShape(agent, "Floor", PrimitiveType.Cube, new Vector3(1f, 0.2f, length));
                agent.sign = AddShape(agent, "Sign", PrimitiveType.Cube, new Vector3(0.6f, 0.6f, 0.1f));
                agent.walker = AddShape(agent, "Walker", PrimitiveType.Sphere, 0.6f * Vector3.one);
            });
    }

    [MenuItem("Samples/Create Forage Scene")]
    public static void CreateForage()
    {
        SceneBuilder.Create<ForageAgent>(
            "Forage", 0, ActionSpec.MakeContinuous(ForageAgent.ActionSize), ForageAgent.MaxDecisions, agent =>
            {
                agent.colors = new[] { Unlit(Color.yellow), Unlit(Color.magenta) };
                agent.walker = AddShape(agent, "Walker", PrimitiveType.Cube, 0.6f * Vector3.one).GetComponent<Renderer>();
                agent.items = Enumerable.Range(0, ForageAgent.MaxItems)
                    .Select(_ => AddShape(agent, "Item", PrimitiveType.Sphere, 0.5f * Vector3.one).GetComponent<Renderer>())
                    .ToArray();

                agent.itemSensor = agent.gameObject.AddComponent<BufferSensorComponent>();
                agent.itemSensor.ObservableSize = ForageAgent.ItemSize;
                agent.itemSensor.MaxNumObservables = ForageAgent.MaxItems;
                agent.goalSensor = agent.gameObject.AddComponent<VectorSensorComponent>();
                agent.goalSensor.SensorName = "Wanted";
                agent.goalSensor.ObservationSize = ForageAgent.ColorCount;
                agent.goalSensor.ObservationType = ObservationType.GoalSignal;
            });
    }

    [MenuItem("Samples/Create Body Scene")]
    public static void CreateBody()
    {
        SceneBuilder.Create<BodyAgent>(
            "Body", BodyAgent.ObservationSize, ActionSpec.MakeContinuous(BodyAgent.Joints), BodyAgent.MaxDecisions,
            agent =>
            {
                var size = new Vector3(0.3f, BodyAgent.BoneLength, 0.15f);
                agent.bones = Enumerable.Range(0, BodyAgent.Bones)
                    .Select(_ => AddShape(agent, "Bone", PrimitiveType.Cube, size))
                    .ToArray();
            });
    }

    [MenuItem("Samples/Create Maze Scene")]
    public static void CreateMaze()
    {
        SceneBuilder.Create<MazeAgent>(
            "Maze", MazeAgent.Plan.Length, ActionSpec.MakeDiscrete(MazeAgent.ActionCount), MazeAgent.MaxDecisions,
            agent =>
            {
                var size = MazeAgent.CellSize * Vector3.one;
                agent.walker = AddShape(agent, "Walker", PrimitiveType.Sphere, size);
                foreach (var cell in Enumerable.Range(0, MazeAgent.Plan.Length).Where(i => MazeAgent.Plan[i] == '#'))
                {
                    AddShape(agent, "Wall", PrimitiveType.Cube, size).localPosition = MazeAgent.PositionOf(cell);
                }
            });
    }

    [MenuItem("Samples/Create Soccer Scene")]
    public static void CreateSoccer()
    {
        SceneBuilder.CreateAreas("Soccer", area =>
        {
            var field = area.AddComponent<SoccerField>();
            var size = 2f * SoccerField.DisplayScale * new Vector3(SoccerField.HalfLength, 0.01f, SoccerField.HalfWidth);
            AddShape(field, "Pitch", PrimitiveType.Cube, size);
            field.ball = AddShape(field, "Ball", PrimitiveType.Sphere, 0.5f * Vector3.one);
            field.players = new SoccerAgent[SoccerField.PlayersPerField];
            for (var number = 0; number < SoccerField.PlayersPerField; number++)
            {
                var body = AddShape(field, "Player", PrimitiveType.Cube, 0.5f * Vector3.one).gameObject;
                body.GetComponent<Renderer>().sharedMaterial = Unlit(number < 2 ? Color.blue : Color.red);
                // No Max Step, since the field ends the match for all four.
                var player = SceneBuilder.AddAgent<SoccerAgent>(
                    body, "Soccer", SoccerAgent.ObservationSize, ActionSpec.MakeDiscrete(3, 3), 0, number / 2);
                player.field = field;
                player.number = number;
                field.players[number] = player;
            }
        });
    }

    static Transform AddShape(Component owner, string name, PrimitiveType type, Vector3 size)
    {
        var shape = GameObject.CreatePrimitive(type);
        shape.name = name;
        Object.DestroyImmediate(shape.GetComponent<Collider>());
        shape.transform.SetParent(owner.transform, false);
        shape.transform.localScale = size;
        return shape.transform;
    }

    static Transform AddSquare(Component owner, string name, Color color)
    {
        var square = AddShape(owner, name, PrimitiveType.Cube, new Vector3(1f, 0.1f, 1f));
        square.GetComponent<Renderer>().sharedMaterial = Unlit(color);
        return square;
    }

    // Without lighting, a camera sees the pure colors that the twin draws.
    static Material Unlit(Color color)
    {
        return new Material(Shader.Find("Unlit/Color")) { color = color };
    }
}
