using Unity.MLAgents;
using Unity.MLAgents.Actuators;
using Unity.MLAgents.Policies;
using UnityEditor;
using UnityEditor.SceneManagement;
using UnityEngine;

/// <summary>Lays out twelve training areas in a new scene, and saves it.</summary>
public static class SceneBuilder
{
    const int DecisionPeriod = 5;
    const int Columns = 4;
    const int Rows = 3;
    const float Spacing = 8f;

    /// <summary>With one agent in each area.</summary>
    public static void Create<T>(
        string name, int observationSize, ActionSpec actions, int maxDecisions, System.Action<T> furnish)
        where T : Agent
    {
        CreateAreas(name, area => furnish(AddAgent<T>(area, name, observationSize, actions, maxDecisions, 0)));
    }

    public static void CreateAreas(string name, System.Action<GameObject> furnish)
    {
        if (!EditorSceneManager.SaveCurrentModifiedScenesIfUserWantsTo())
        {
            return;
        }
        var scene = EditorSceneManager.NewScene(NewSceneSetup.DefaultGameObjects, NewSceneMode.Single);
        for (var index = 0; index < Columns * Rows; index++)
        {
            var area = new GameObject(name + " Area");
            var cell = new Vector3(index % Columns - (Columns - 1) / 2f, 0f, index / Columns - (Rows - 1) / 2f);
            area.transform.position = cell * Spacing;
            furnish(area);
        }
        Camera.main.transform.position = new Vector3(0f, 20f, -20f);
        Camera.main.transform.LookAt(Vector3.zero);

        if (!AssetDatabase.IsValidFolder("Assets/Scenes"))
        {
            AssetDatabase.CreateFolder("Assets", "Scenes");
        }
        EditorSceneManager.SaveScene(scene, AssetDatabase.GenerateUniqueAssetPath($"Assets/Scenes/{name}.unity"));
        EditorBuildSettings.scenes = new[] { new EditorBuildSettingsScene(scene.path, true) };
        // Otherwise training stalls whenever the game's window loses focus.
        PlayerSettings.runInBackground = true;
    }

    public static T AddAgent<T>(
        GameObject owner, string name, int observationSize, ActionSpec actions, int maxDecisions, int team)
        where T : Agent
    {
        // In this order, because each component requires the one before it.
        var behavior = owner.AddComponent<BehaviorParameters>();
        behavior.BehaviorName = name;
        behavior.TeamId = team;
        behavior.BrainParameters.VectorObservationSize = observationSize;
        behavior.BrainParameters.ActionSpec = actions;

        var agent = owner.AddComponent<T>();
        agent.MaxStep = maxDecisions * DecisionPeriod;

        var requester = owner.AddComponent<DecisionRequester>();
        requester.DecisionPeriod = DecisionPeriod;
        requester.TakeActionsBetweenDecisions = false;
        return agent;
    }
}
