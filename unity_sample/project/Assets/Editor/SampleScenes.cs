using Unity.MLAgents;
using Unity.MLAgents.Actuators;
using Unity.MLAgents.Policies;
using UnityEditor;
using UnityEditor.SceneManagement;
using UnityEngine;

/// <summary>Builds the sample scenes from code, so that the project holds no scene files to go stale.</summary>
public static class SampleScenes
{
    const int DecisionPeriod = 5;
    const int Columns = 4;
    const int Rows = 3;
    const float Spacing = 8f;

    [MenuItem("Samples/Create Balance Scene")]
    public static void CreateBalance()
    {
        if (!EditorSceneManager.SaveCurrentModifiedScenesIfUserWantsTo())
        {
            return;
        }
        var scene = EditorSceneManager.NewScene(NewSceneSetup.DefaultGameObjects, NewSceneMode.Single);
        for (var index = 0; index < Columns * Rows; index++)
        {
            var cell = new Vector3(index % Columns - (Columns - 1) / 2f, 0f, index / Columns - (Rows - 1) / 2f);
            CreateBalanceAgent(cell * Spacing);
        }
        Camera.main.transform.position = new Vector3(0f, 20f, -20f);
        Camera.main.transform.LookAt(Vector3.zero);

        if (!AssetDatabase.IsValidFolder("Assets/Scenes"))
        {
            AssetDatabase.CreateFolder("Assets", "Scenes");
        }
        EditorSceneManager.SaveScene(scene, AssetDatabase.GenerateUniqueAssetPath("Assets/Scenes/Balance.unity"));
        EditorBuildSettings.scenes = new[] { new EditorBuildSettingsScene(scene.path, true) };
        // Otherwise training stalls whenever the game's window loses focus.
        PlayerSettings.runInBackground = true;
    }

    static void CreateBalanceAgent(Vector3 position)
    {
        var root = new GameObject("Balance Agent");
        root.transform.position = position;

        // In this order, because each component requires the one before it.
        var behavior = root.AddComponent<BehaviorParameters>();
        behavior.BehaviorName = "Balance";
        behavior.BrainParameters.VectorObservationSize = BalanceAgent.ObservationSize;
        behavior.BrainParameters.ActionSpec = ActionSpec.MakeContinuous(BalanceAgent.ActionSize);

        var agent = root.AddComponent<BalanceAgent>();
        agent.MaxStep = BalanceAgent.MaxDecisions * DecisionPeriod;
        var width = 2f * BalanceAgent.TrayHalfWidth;
        agent.tray = CreateShape("Tray", PrimitiveType.Cube, new Vector3(width, 0.2f, width), root.transform);
        agent.ball = CreateShape("Ball", PrimitiveType.Sphere, Vector3.one, root.transform);

        var requester = root.AddComponent<DecisionRequester>();
        requester.DecisionPeriod = DecisionPeriod;
        requester.TakeActionsBetweenDecisions = false;
    }

    static Transform CreateShape(string name, PrimitiveType type, Vector3 size, Transform parent)
    {
        var shape = GameObject.CreatePrimitive(type);
        shape.name = name;
        Object.DestroyImmediate(shape.GetComponent<Collider>());
        shape.transform.SetParent(parent, false);
        shape.transform.localScale = size;
        return shape.transform;
    }
}
